# RUN: "%S/check" "%s"
fn fibonacci(n) {
    if n < 2 { return n; }
    return fibonacci(n - 1) + fibonacci(n - 2);
}
print fibonacci(20);
#> 6765
