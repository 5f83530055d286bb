# An assignment on any number of models. It names none, so it takes those of the reference.
title: From a shortlist to one model

notebook:
  title: From a shortlist to one model
  before: [Load the scores, Score every candidate, Find the weak classes]
  after: [Before you hand in]
  prompt_ends: ["Answer:"]

sections:
  - title: Ranking
    heading: Question A
    words: [rank, leaderboard, best model]
    points: 4
    rubric: Accuracy and macro F1 of every candidate, which one leads, and how little a small lead shows.
    figures: [overall]
  - title: Weak classes
    heading: Question B
    words: [weak, worst, classes]
    points: 3
    rubric: The three worst classes of each candidate, and whether the candidates share them.
    figures: [worst]
  - title: Choice
    heading: Question C
    words: [choice, choose, recommend, ship]
    points: 3
    rubric: One model, the evidence for it, and what would change the choice.
    figures: [overall]
    recommends: true

printed:
  - table: {model: model, accuracy: overall.accuracy, macro_f1: overall.macro_f1, ece: overall.ece}
  - under: Weakest classes of {model}
    lines: ["F1 {worst.f1} {worst.name}"]

tolerances:
  flipped_answers: 4
