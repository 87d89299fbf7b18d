"""The record: every verdict in SQLite, with its pictures and an operator's marks.

`recorder.Recorder` writes it. `reading.LineRecord` reads and marks it, from any thread or process,
while the station runs or later. It needs no model. Its calls wait for the disk.

    record = station.record                    # None without --record; or LineRecord(folder)
    record.get(verdict_id)                     # as `LineVerdict.as_dict`, or None
    record.find(Query(part="SN-1"), newest_first=True, limit=20)
    record.find(Query(verdicts=("reject", "review", "error")), newest_first=True, limit=20)
    picture = record.picture(verdict_id, view) # None if it is not kept; no view means the worst
    picture.drawn(heat=True, inspected=True, max_side=960)  # 8-bit BGR
    record.mark(verdict_id, "defective", kind="scratch", view="top")  # or "good"; it replaces
    record.unmark(verdict_id)

A recorded verdict also has `mark`, which is None or holds `truth`, `kind`, `view`, `time` and
`wrong`. Each of its views has `picture`, a path below the folder or None, and `calibration`, a key
for `record.calibration`. A row comes a moment after its verdict, and its pictures after that.
A file of a hot folder's backlog that is in the record already gets no second row.

What cannot be done raises `database.RecordError`. For a verdict that is still in memory,
`outputs.pictures.Picture.of` gives a picture that draws in the same way.
"""
