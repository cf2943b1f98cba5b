# fails: program/prompts, program/correct
# hint: none
station = input("Station: ").strip()
readings = []
while entry := input("Rainfall in mm: ").strip():
    readings.append(float(entry))

with open("rain.csv", "a") as log:
    log.write(f"{station},{len(readings)},{sum(readings):.1f}\n")
print("Saved.")
