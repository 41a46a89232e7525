# RUN: "%S/check" "%s"
fn one(a) { return a; }
print one(1, 2);
#> line 3: wrong number of arguments for one
