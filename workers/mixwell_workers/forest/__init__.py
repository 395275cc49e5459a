"""The forest family: an Optuna search over adstock rates and trees, explained with SHAP."""
