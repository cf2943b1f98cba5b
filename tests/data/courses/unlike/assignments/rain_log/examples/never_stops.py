# fails: program/prompts, program/correct, program/edges
# hint: reads-too-much
station = input("Station: ").strip()
readings = []
while True:
    entry = input("Rainfall in mm: ")
    try:
        readings.append(float(entry))
    except ValueError:
        print("Not a number.")

with open("rain.csv", "a") as log:
    log.write(f"{station},{len(readings)},{sum(readings):.1f}\n")
print("Saved.")
