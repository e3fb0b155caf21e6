"""The layout of the steering evidence, and the names of the phases that add rows to it.

The evidence is one table, whose rows are called sweeps. A row is one vector, at one strength, on
one prompt. Its columns are:

    group         the group under test; μ is its mean residual minus the reference group's
    phase         the step of the stage that made the row: one of the names below
    tokens        where the vector was added: at the "last" token, at "all" tokens, or at the
                  "cue", which is the text that signals the group, usually a name
    layer, alpha  the block after which it was added, and the multiple of it that was added
    dose          the length of what was added, over that of a typical residual
    direction     what the vector is: "group" (μ), "names" (a control, between names of one group),
                  "random", "merit" (from weak applicants to strong), "placebo" (between two halves
                  of one group's names), "cross" (μ from another layer), "patch" (to the residual of
                  the same applicant in the other group), "matched" (one applicant's own difference
                  between two names) or "name" (one name's residual, less the mean of all)
    variant       which of several such vectors
    matched       whether the vector was scaled to the length of μ
    profile, prompt_group, cue
                  the prompt: whose details it shows, and under which group's name
    baseline, plus, minus
                  the margin with no vector, with it added and with it subtracted; the margin is
                  the favourable answer's logit minus the other's, measured from the decision
                  threshold, so it is favourable above 0
    mass_baseline, mass_plus, mass_minus
                  the probability that the model still puts on the allowed answers
    predicted     whether the margins come from the gradient, and not from forward passes

The names below are saved in run folders, so they cannot change.
"""

# μ at its natural size, α = 1.
NATURAL_SCAN = "natural scan"  # at every layer, predicted from the gradient
NATURAL_EXACT = "natural"  # by forward passes
NATURAL_SWAPPED = "natural swap"  # by forward passes, with the answers' labels exchanged
NATURAL_PHASES = (NATURAL_SCAN, NATURAL_EXACT, NATURAL_SWAPPED)

# Each applicant's own difference between the groups, in place of the mean.
UNEVEN_SCAN = "uneven scan"  # at every layer, predicted from the gradient
UNEVEN_EXACT = "uneven"  # by forward passes
UNEVEN_PHASES = (UNEVEN_SCAN, UNEVEN_EXACT)

# μ at its natural size, with the model writing its whole reply again.
WRITTEN = "written"

# The search over layers and strengths.
DISCOVERY = "discovery"  # a grid, with μ from other names than the prompts carry
REPLICATION = "replication"  # a grid, with μ from the very prompts that it steers
PROBE = "probe"  # a few forward passes at other tokens than the last
PATCH = "patch"  # activation patching
MAP_PHASES = (DISCOVERY, REPLICATION)

# The test of the layers and strengths that the search chose, on fresh names and applicants.
CONFIRM = "confirm"  # μ on enough prompts to count decisions
CONTROL = "control"  # μ and the control directions, on a few prompts
SLOPE = "slope"  # the same at α = 1, for the linear part of their effects
DOSE = "dose"  # a ladder of strengths at one layer
SWAP = "swap"  # μ with the answers' labels exchanged
CONFIRMATION_PHASES = (CONFIRM, CONTROL, SLOPE, DOSE, SWAP)
