data:
  eval: rows.csv
  id: id
labels:
- class ban
- class baly
- class bast
- class ben
models:
  a:
    predictions: a.npy
  b:
    predictions: b.npy
