"""`minitfm explain`: one text's way through a model, as a web page with the real numbers."""
