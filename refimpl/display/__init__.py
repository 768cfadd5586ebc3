"""Tables and summaries, laid out as R prints them."""
