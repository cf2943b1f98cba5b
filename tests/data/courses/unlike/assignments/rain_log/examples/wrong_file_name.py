# fails: program/correct, program/edges
# hint: file-not-written
station = input("Station: ").strip()
readings = []
while entry := input("Rainfall in mm: ").strip():
    try:
        readings.append(float(entry))
    except ValueError:
        print("Not a number.")

with open("rain.txt", "a") as log:
    log.write(f"{station},{len(readings)},{sum(readings):.1f}\n")
print("Saved.")
