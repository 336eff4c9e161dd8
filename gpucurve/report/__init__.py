"""Present a study to people: in sentences, figures, a web page and the terminal."""
