# fails: nothing
def read_numbers():
    while True:
        print("Rainfall in mm: ", end="")
        entry = input()
        if entry.strip() == "":
            return
        try:
            yield float(entry)
        except ValueError:
            print("Not a number.")


def main():
    station = input("Station: ").strip()
    readings = list(read_numbers())
    # The file is never closed, so it is written only as the program ends.
    global log
    log = open("rain.csv", "a", newline="\r\n")
    print(station, len(readings), "%.1f" % sum(readings), sep=",", file=log)
    print("Saved.")


main()
