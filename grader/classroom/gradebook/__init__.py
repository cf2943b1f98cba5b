"""From records to grades: the roster, adjustments, class figures and the sheets."""
