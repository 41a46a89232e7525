# RUN: "%S/check" "%s"
let n = 2;
while 1 { n = n * n; }
#> line 3: overflow
