-- IoTDB 2.0.7 wrote each file in one flush. other-type has s as BOOLEAN first, and then as FLOAT with 2.5.
-- same-type
create aligned timeseries root.m.d(a INT32, s INT32)
insert into root.m.d(time,a,s) aligned values (1,1,10)
delete timeseries root.m.d.s
create aligned timeseries root.m.d(s INT32)
insert into root.m.d(time,a,s) aligned values (2,2,20)
-- table
create table t(id string tag, a int32 field, s int32 field)
insert into t(time,id,a,s) values (1,'x',1,10)
alter table t drop column s
alter table t add column s int32 field
insert into t(time,id,a,s) values (2,'x',2,20)
