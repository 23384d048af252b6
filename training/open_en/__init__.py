"""Training the open model on annotated English, and scoring it on what people wrote."""
