"""Turns an R formula and a data frame into R's model matrix."""
