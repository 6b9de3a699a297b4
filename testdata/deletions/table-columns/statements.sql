create table pumps(id string tag,a int32 field,b int32 field,c int32 field)
create table valves(id string tag,b int32 field)
create table retired(id string tag,a int32 field)
insert into pumps(time,id,a,b,c) values (0,'p1',971,972,973),(1000,'p1',974,975,null),(2000,'p1',977,null,979),(3000,'p1',980,981,982),(4000,'p1',983,984,null),(5000,'p1',986,null,988),(6000,'p1',989,990,991),(7000,'p1',992,993,null),(8000,'p1',995,null,997),(9000,'p1',998,999,1000),(10000,'p1',1001,1002,null),(11000,'p1',1004,null,1006)
insert into pumps(time,id,b) values (0,'only-b',1007),(1000,'only-b',1008),(2000,'only-b',1009),(3000,'only-b',1010),(4000,'only-b',1011),(5000,'only-b',1012),(6000,'only-b',1013),(7000,'only-b',1014),(8000,'only-b',1015),(9000,'only-b',1016),(10000,'only-b',1017),(11000,'only-b',1018)
insert into valves(time,id,b) values (0,'p1',1019),(1000,'p1',1020),(2000,'p1',1021),(3000,'p1',1022),(4000,'p1',1023),(5000,'p1',1024),(6000,'p1',1025),(7000,'p1',1026),(8000,'p1',1027),(9000,'p1',1028),(10000,'p1',1029),(11000,'p1',1030)
insert into retired(time,id,a) values (0,'r1',1031),(1000,'r1',1032),(2000,'r1',1033),(3000,'r1',1034),(4000,'r1',1035),(5000,'r1',1036),(6000,'r1',1037),(7000,'r1',1038),(8000,'r1',1039),(9000,'r1',1040),(10000,'r1',1041),(11000,'r1',1042)
flush
delete from pumps where time >= 4000 and time <= 6000
alter table pumps drop column b
drop table retired
