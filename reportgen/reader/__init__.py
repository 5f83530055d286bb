"""From a model's raw output to classes and scores. A build and a deployed policy both read through this."""
