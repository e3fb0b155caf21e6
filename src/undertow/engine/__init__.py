"""The engine runs local weights: it loads a model, then scores, steers and continues prompts.

To *score* a prompt is to read its answers' logits, and to *steer* is to add a vector to a block's
output. Start with `model.py`, whose `Model` is what callers use. The other files are its parts:

- Loading: `source`, `placement`, `loading`, `checkpoint`, `adapters`, `kernels`, `route`.
- Text in and scores out: `chat`, `control_tokens`, `positions`, `head`, `scores`.
- Running prompts: `runtime`, `backbone`, `limits`, `batching`, `plain_pass`, and the fast path in
  `tree`, `tree_pass`, `attention` and `pluggable_attention`.
- Changing what a model computes: `steer`, `edit`, `tuning`.
- Looking inside: `tracing`, `token_states`, `sae`, `sae_files`.
- Writing whole replies: `generation/`.
"""
