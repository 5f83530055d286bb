# The week 4 setting of ECBS5200 (Central European University), by Eduardo Ariño de la Rubia, CC BY 4.0:
# https://github.com/earino/applied-deep-learning
#
# NOT RUN: the hub data set and the three checkpoints could not be opened when this spec was written.
#
# Put these four files from the course repository's data/ folder beside it:
#   train_indices.json  val_indices.json  label_merge_mapping.json  label_list.json
#
# To grade a class that worked from saved logits, give each model `predictions: week4_lab_predictions.npz`
# in place of its checkpoint. Another device or precision changes a few answers, and so the figures.
title: "Complaint routing: encoder or decoder?"
noun: complaint
protocol: course
data:
  eval: {hub: determined-ai/consumer_complaints_medium, split: train, rows: val_indices.json}
  train: {hub: determined-ai/consumer_complaints_medium, split: train, rows: train_indices.json}
  text: Consumer Complaint
  label: Issue
  merge: label_merge_mapping.json
labels: label_list.json
models:
  encoder: {checkpoint: earino/ecbs5200-week3-encoder-lora, max_length: 128}
  decoder: {checkpoint: earino/ecbs5200-week3-decoder-lora, max_length: 128}
tokenizer: earino/ecbs5200-week3-encoder-lora
course:
  flawed: {checkpoint: earino/ecbs5200-week4-flawed-checkpoint, max_length: 128}
