# RUN: "%S/check" "%s"
let zero = 0;
print 1 / zero;
#> line 3: division by zero
