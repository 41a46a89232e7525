# RUN: "%S/check" "%s"
print nothing;
#> line 2: unknown name nothing
