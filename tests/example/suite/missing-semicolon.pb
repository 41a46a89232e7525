# RUN: "%S/check" "%s"
print 1 print 2;
#> line 2: expected ;
