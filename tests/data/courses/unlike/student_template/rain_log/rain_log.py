station = input("Station: ")
# Ask for the readings, and add a line to rain.csv.
