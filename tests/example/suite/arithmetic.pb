# RUN: "%S/check" "%s"
let seven = 7;
print 1 + seven * 3 - 4;
print (1 + seven) * -3;
print seven / 2 + seven % 2;
#> 18
#> -24
#> 4
