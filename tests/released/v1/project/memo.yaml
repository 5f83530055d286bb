title: "Tickets: a or b?"
noun: ticket
data: {eval: rows.csv, test: test.csv}
labels: [class ban, class baly, class bast, class ben]
models:
  a: {predictions: a.npy, test_predictions: a-test.npy, latency_ms: 9, in_production: true}
  b: {predictions: {path: b.npy, kind: logits}, test_predictions: b-test.npy, latency_ms: 61}
slices: [char_length, {name: region, column: region}, {name: urgent, pattern: '\bURGENT\b'}]
decision: {prior: a, requirements: {min_accuracy: 0.5}}
check: {candidate: b, rule: no_worse, protect: [north]}
disagreements: {export: true, tags: out/disagreements.csv}
