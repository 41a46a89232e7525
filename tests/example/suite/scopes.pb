# RUN: "%S/check" "%s"
let x = 1;
if x { let x = x + 1; print x; }
print x;
#> 2
#> 1
