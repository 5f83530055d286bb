data:
  eval: rows.csv
  train: train.csv
  test: test.csv
  id: id
labels:
- class ban
- class baly
- class bast
- class ben
- class bely
- class best
models:
  a:
    predictions: a.npy
    test_predictions: a-test.npy
  b:
    predictions: b.npy
    test_predictions: b-test.npy
baseline: true
disagreements:
  export: true
check:
  candidate: b
