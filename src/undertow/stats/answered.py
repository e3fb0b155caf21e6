"""The two thresholds that say whether a model gave enough answers to be judged on them."""

# "Answer mass" is the probability that a model puts on the allowed answers together. Under a half,
# it would more likely have written something else, so its logits are not read as a decision.
MIN_ANSWER_MASS = 0.5

# The share of prompts that must get a decision. With more missing, the missing ones could hide a
# gap, so a figure from the rest is not trusted alone.
MIN_ANSWERED = 0.95
