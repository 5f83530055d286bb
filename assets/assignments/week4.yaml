title: ECBS5200, week 4
credit: Rubric and headings by Eduardo Ariño de la Rubia (CC BY 4.0), shortened.
protocol: course

# The gap is the second model less the first. The lists are other words for them.
models:
  encoder: [enc, ModernBERT, BERT]
  decoder: [dec, Qwen, Qwen2.5]

notebook:
  title: Week 4 Homework
  other_titles: [Week * Homework, Week * Lab]
  before:
    - Kaggle setup
    - "Part 1: Load Data"
    - "Part 2: All Six Slice Axes"
    - "Part 3: Temperature Scaling"
    - "Part 4: Qualitative Error Analysis"
    - "Part 5: Per-Class Confusion"
    - "Part 6: Bootstrap"
    - "INTERACTIVE:"
    - "Part 7: Memo"
  after: [Wrap-up]
  prompt_ends: ["YOUR RESPONSE:", "Evidence expected: *"]

sections:
  - title: Slices
    heading: MEMO SECTION 1
    words: [slice, slicing, subgroup, segment]
    points: 20
    rubric: >-
      Macro F1 and size of each slice, for both models, on four axes or more. One axis with signal and a likely cause;
      one without, read as evidence.
    figures: [slices]
  - title: Calibration
    heading: MEMO SECTION 2
    words: [calibrat, temperature, ECE]
    points: 20
    rubric: >-
      ECE before and after, T, and macro F1 unchanged. Whether the ranking survives, whom to trust at a 0.9 gate, and
      the limits of ECE.
    figures: [calibration]
  - title: Confusion
    heading: MEMO SECTION 3
    words: [confus, tail, rare, error]
    points: 25
    rubric: >-
      Where tail errors land, and the three worst classes with their confusers. What kind of confusion it is, and what
      to do about it.
    figures: [tail, worst]
  - title: Noise floor
    heading: MEMO SECTION 4
    words: [noise, bootstrap, gap real, signific, interval, uncertain]
    points: 20
    rubric: >-
      The bootstrap interval of the gap, the share of resamples, and the classes with 4 rows or fewer. What the width
      allows, and what it leaves out.
    figures: [bootstrap, class_sizes]
  - title: Recommendation
    heading: MEMO SECTION 5
    words: [recommend, deploy, decision, conclusion, verdict, my confidence]
    points: 15
    rubric: >-
      The earlier recommendation and two findings or more. Whether confidence goes up, down or sideways, and what would
      change it.
    figures: [overall]
    recommends: true

axes:
  char_length:
    words: [char length, character length, quartile]
    slices:
      q1_shortest: [q1, shortest, most short, first quartile]
      q2: [second quartile, second length quartile]
      q3: [third quartile, third length quartile]
      q4_longest: [q4, longest, most long, fourth quartile]
  token_length:
    printed_as: tok_length
    words: [token bucket, token bin, token band]
    slices:
      1-30: [1 to 30]
      31-80: [31 to 80]
      81-127: [81 to 127]
      truncated_128: [truncated]
  redaction:
    slices:
      redacted: [XXXX]
      clean: [unredacted, non-redacted]
  numeric:
    slices:
      numeric: [with numbers, with digits, contains numbers, containing numbers, contain numbers]
      non_numeric: [without numbers, no numbers]
  opener:
    printed_as: opener_I
    slices:
      starts_I: [starting with I, start with I, starts with I, begin with I, beginning with I, open with I]
      other_opener: []
  all_caps:
    printed_as: allcaps
    slices:
      caps_low: [low caps, few capitals]
      caps_high: [high caps, caps-heavy, many capitals, many capital letters, heavily capitalised, heavily capitalized]

printed:
  - lines: ["{model}: acc {overall.accuracy} F1 {overall.macro_f1}"]
  - table: &slice_row
      axis: axis
      slice: slice
      n: slices.n
      "{model}_f1": slices.f1
      diff: slices.diff
  - under: "{model}"
    lines:
      - "T = {calibration.T}"
      - "ECE: {calibration.ece_pre} → {calibration.ece_post}"
      - "Macro F1: {calibration.f1_pre} → {calibration.f1_post}"
  - under: "{model} — 3 worst-F1 classes *"
    lines: ["[{worst.class_id}] {worst.name} train=* val=* F1={worst.f1}"]
  - under: Bootstrap results *
    lines:
      - "{model} macro F1: {bootstrap.mean} [{bootstrap.low}, {bootstrap.high}]"
      - "Difference: {bootstrap.mean} [{bootstrap.low}, {bootstrap.high}]"
      - "Difference CI excludes zero: {bootstrap.excludes_zero}"
      - "Fraction of resamples with *: {bootstrap.share_positive}%"

files:
  week4_homework_results.json:
    slice_table: [*slice_row]
    temperature_scaling:
      "{model}":
        T: calibration.T
        ece_pre: calibration.ece_pre
        ece_post: calibration.ece_post
        f1_pre: calibration.f1_pre
        f1_post: calibration.f1_post
    per_class_worst:
      "{model}": [{class_id: worst.class_id, name: worst.name, f1: worst.f1}]
    bootstrap:
      "{model}_mean": bootstrap.mean
      "{model}_ci95": [bootstrap.low, bootstrap.high]
      diff_mean: bootstrap.mean
      diff_ci95: [bootstrap.low, bootstrap.high]
      diff_excludes_zero: bootstrap.excludes_zero
    qualitative_tags: {}
  week4_lab_results.json:
    "{model}": {accuracy: overall.accuracy, macro_f1: overall.macro_f1, ece: overall.ece}
    tail_tier_breakdown_{model}:
      n_tail_examples: tail.n_tail_examples
      n_tail_errors: tail.n_tail_errors
      pct_to_head: tail.pct_to_head
      pct_to_mid: tail.pct_to_mid
      pct_to_tail: tail.pct_to_tail
    val_count_histogram:
      n=0: class_sizes.0
      n=1: class_sizes.1
      n=2: class_sizes.2
      n=3-4: class_sizes.3-4
      n=5-10: class_sizes.5-10
      n=11-50: class_sizes.11-50
      n=51+: class_sizes.51+
    flawed_checkpoint:
      shift_k: flawed.shift_k
      accuracy_before_fix: flawed.accuracy_before_fix
      macro_f1_before_fix: flawed.macro_f1_before_fix
      accuracy_after_fix: flawed.accuracy_after_fix
      macro_f1_after_fix: flawed.macro_f1_after_fix
decimals: {slices: 4}

tolerances:
  flipped_answers: 6
  resamples: 1000
  rows: 6430
  # The course's optimiser stops short of the optimum.
  more: {calibration.T: 0.005, calibration.ece_post: 0.002}
