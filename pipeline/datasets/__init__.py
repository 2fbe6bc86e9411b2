"""From files to labelled pictures, in four steps, which loading.py runs.

1. formats/ reads each file into named arrays.
2. pairing/ finds the pictures and their labels among those.
3. preparing/ brings both to the form that the network takes.
4. splitting.py holds out the validation and test sets.

Nothing here prints or writes.
"""
