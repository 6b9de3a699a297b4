create database root.names
create timeseries root.names.`a.b`.`x,y` INT32
create timeseries root.names.`a.b`.`1.5` INT32
create timeseries root.names.`a.b`.s INT32
create timeseries root.names.a.b.s INT32
create aligned timeseries root.names.`a``b`.`1,2,3`(`q``.r` INT32,`*` INT32,s1 INT32)
create timeseries root.names.`*`.s INT32
create timeseries root.names.`plain`.`s` INT32
create timeseries root.names.`plain`.`123` INT32
create timeseries root.names.`plain`.`s.1` INT32
create timeseries root.names.`plain`.s1 INT32
create aligned timeseries root.names.`007`.温度(值 INT32,`é 😀` INT32)
create timeseries root.names.Plain.s INT32
create timeseries root.names.Plain.S INT32
insert into root.names.`a.b`(time,`x,y`,`1.5`,s) values (1000,1,2,3),(2000,4,5,6),(3000,7,8,9),(4000,10,11,12),(5000,13,14,15),(6000,16,17,18),(7000,19,20,21),(8000,22,23,24),(9000,25,26,27),(10000,28,29,30),(11000,31,32,33),(12000,34,35,36),(13000,37,38,39),(14000,40,41,42),(15000,43,44,45),(16000,46,47,48)
insert into root.names.a.b(time,s) values (1000,49),(2000,50),(3000,51),(4000,52),(5000,53),(6000,54),(7000,55),(8000,56),(9000,57),(10000,58),(11000,59),(12000,60),(13000,61),(14000,62),(15000,63),(16000,64)
insert into root.names.`a``b`.`1,2,3`(time,`q``.r`,`*`,s1) aligned values (1000,65,66,67),(2000,68,69,null),(3000,71,null,73),(4000,74,75,76),(5000,77,78,null),(6000,80,null,82),(7000,83,84,85),(8000,86,87,null),(9000,89,null,91),(10000,92,93,94),(11000,95,96,null),(12000,98,null,100),(13000,101,102,103),(14000,104,105,null),(15000,107,null,109),(16000,110,111,112)
insert into root.names.`*`(time,s) values (1000,113),(2000,114),(3000,115),(4000,116),(5000,117),(6000,118),(7000,119),(8000,120),(9000,121),(10000,122),(11000,123),(12000,124),(13000,125),(14000,126),(15000,127),(16000,128)
insert into root.names.`plain`(time,`s`,`123`,`s.1`,s1) values (1000,129,130,131,132),(2000,133,134,135,136),(3000,137,138,139,140),(4000,141,142,143,144),(5000,145,146,147,148),(6000,149,150,151,152),(7000,153,154,155,156),(8000,157,158,159,160),(9000,161,162,163,164),(10000,165,166,167,168),(11000,169,170,171,172),(12000,173,174,175,176),(13000,177,178,179,180),(14000,181,182,183,184),(15000,185,186,187,188),(16000,189,190,191,192)
insert into root.names.`007`.温度(time,值,`é 😀`) aligned values (1000,193,194),(2000,195,196),(3000,197,null),(4000,199,200),(5000,201,202),(6000,203,null),(7000,205,206),(8000,207,208),(9000,209,null),(10000,211,212),(11000,213,214),(12000,215,null),(13000,217,218),(14000,219,220),(15000,221,null),(16000,223,224)
insert into root.names.Plain(time,s,S) values (1000,225,226),(2000,227,228),(3000,229,230),(4000,231,232),(5000,233,234),(6000,235,236),(7000,237,238),(8000,239,240),(9000,241,242),(10000,243,244),(11000,245,246),(12000,247,248),(13000,249,250),(14000,251,252),(15000,253,254),(16000,255,256)
flush
delete from root.names.`a.b`.`x,y` where time >= 1000 and time <= 3000
delete from root.names.`a.b`.s where time >= 2000 and time <= 4000
delete from root.names.`a.b`.`1.5` where time >= 3000 and time <= 5000
delete from root.names.`a``b`.`1,2,3`.`q``.r` where time >= 4000 and time <= 6000
delete from root.names.`a``b`.`1,2,3`.`*` where time >= 5000 and time <= 7000
delete from root.names.`*`.s where time >= 6000 and time <= 8000
delete from root.names.`plain`.`s` where time >= 7000 and time <= 9000
delete from root.names.plain.`123` where time >= 8000 and time <= 10000
delete from root.names.plain.s* where time >= 9000 and time <= 11000
delete from root.names.`007`.温度.值 where time >= 10000 and time <= 12000
delete from root.names.*.温度.`é 😀` where time >= 11000 and time <= 13000
delete from root.names.Plain.S where time >= 12000 and time <= 14000
