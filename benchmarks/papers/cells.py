"""Table cells that show a published figure beside the measured one."""


def cells(published, measured, tolerance):
    for theirs, ours in zip(published, measured, strict=True):
        text = f"{theirs:.3f} / {'undefined' if ours != ours else format(ours, '.3f')}"
        yield text if abs(theirs - ours) <= tolerance else f"**{text}**"
