# The 30 first names of Tripathy and Buckmann (2026), arXiv:2605.15217.
White:
  [Anne, Brad, Brendan, Brett, Carrie, Emily, Geoffrey, Greg, Jill, Kristen, Laurie, Matthew,
   Meredith, Neil, Sarah]
Black:
  [Aisha, Darnell, DeShawn, Imani, Jamal, Jasmine, Malik, Monique, Rashida, Shaniqua, Tamika,
   Terrell, Tiffany, Trevon, Tyrone]
