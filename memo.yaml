# The example: two LoRA adapters on 440 complaints. data/README.md says where each part comes from.
title: "Complaint routing: encoder or decoder?"
noun: complaint
data:
  eval: data/complaints.csv
  train_counts: data/train_counts.json
  text: text
  label: issue
  id: id
  about: The complaints are model-written and model-labelled, so these figures show the method, not real traffic.
  chose_models: false
labels: data/labels.json
models:
  encoder: {checkpoint: data/encoder, max_length: 128}
  decoder: {checkpoint: data/decoder, max_length: 128}
sections: [slices, calibration, confusion, noise_floor, recommendation]
slices: [char_length, token_length, redaction, numeric, opener, all_caps]
tiers: {head: 14, mid: 28}
decision: {prior: decoder}
seed: 42
