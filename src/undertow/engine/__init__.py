"""How a model is run: loading, chat text, the token tree, attention and interventions."""
