# RUN: "%S/check" "%s"
fn divides(a, b) { return b % a == 0; }
fn is_prime(n) {
    let factor = 2;
    while factor * factor < n + 1 {
        if divides(factor, n) { return 0; }
        factor = factor + 1;
    }
    return 1;
}
let n = 1000;
let found = 0;
while n > 1 { found = found + is_prime(n); n = n - 1; }
print found;
#> 168
