# RUN: "%S/check" -S "%s"
let x = 2 * (3 + 4);
print x + 1;
#> 0 push 14
#> 1 load 0
#> 2 push 1
#> 3 add
#> 4 print
#> 5 halt
