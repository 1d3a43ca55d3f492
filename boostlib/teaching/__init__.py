"""For the lecture room: boosting in a plane, widgets, and the homework with its self-checks."""
