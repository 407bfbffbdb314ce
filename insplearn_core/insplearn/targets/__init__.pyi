from .scores import score as score, score_spread as score_spread
