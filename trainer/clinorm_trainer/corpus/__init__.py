"""What training learns from: terms, the folds that hold some out, and generated noise."""
