"""Control tasks: dynamics that the engines compile, and Gymnasium's environments."""
