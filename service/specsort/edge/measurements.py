"""Forwarded results on the hub, with the arrivals, spectra and model versions that they rest on."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import orjson
from pydantic import TypeAdapter, ValidationError

from specsort.edge.batches import Batch, ModelFile
from specsort.errors import describe_faults
from specsort.records import Result
from specsort.store import arrivals, forwarding, ownership, results, sketches, spectra
from specsort.store.arrivals import ArrivalRows
from specsort.store.database import Connection
from specsort.store.models import Models
from specsort.store.streams import Row, checked
from specsort_models.errors import DataError, ModelFileError
from specsort_models.spectra import Spectra

# The hub's name and number for each of the box's.
Copies = Mapping[tuple[str, int], tuple[str, int]]


_RESULTS = TypeAdapter(list[Result])


@dataclass(frozen=True)
class Raw:
    """A batch's checked rows, by id."""

    arrivals: dict[str, Row]
    spectra: dict[str, Row]
    axes: dict[str, Row]


def model_copies(models: Models, box: str, files: list[ModelFile]) -> Copies | None:
    """Find each file by its digest, or keep it as NAME@BOX. None where the box has to send one."""
    copies = {}
    for file in files:
        name = file.name
        if (version := models.find(name, file.sha256)) is None:
            name = f"{name}@{box}"
            version = models.find(name, file.sha256)
        if version is None:
            if file.content is None:
                return None
            if hashlib.sha256(file.content).hexdigest() != file.sha256:
                raise ModelFileError(f"Version {file.version} of {file.name} does not match its digest.")
            name, version = models.adopt_from_box(file.name, file.content, box, file.version)
        copies[file.name, file.version] = name, version
    return copies


def prepare(box: str, batch: Batch, copies: Copies) -> Raw:
    """Check a batch and put it in the hub's terms, before the database is locked for it."""
    _check_results(batch.rows)
    for result in batch.rows:
        result.update(box=box, box_model_version=result["model_version"])
        if "measured_by" in result:
            result["measured_by"] = f"{box}/{result['measured_by']}"
        if result["model_version"] is not None:
            if (copy := copies.get((result["model"], result["model_version"]))) is None:
                raise DataError("A result came without its model version.")
            result["model"], result["model_version"] = copy
    for arrival in batch.arrivals:  # a box at schema 007 has neither
        arrival.update(digest=arrival.get("digest"), base=arrival.get("base"))
    raw = Raw(
        *(
            {row["id"]: row for row in checked(table, getattr(batch, table.name))}
            for table in (spectra.arrivals, spectra.spectra, spectra.axes)
        )
    )
    _check_values(raw)
    for row in (*batch.rows, *raw.arrivals.values(), *raw.spectra.values()):
        ownership.mark(box, row)
    _rekey(box, raw)
    return raw


def store(connection: Connection, box: str, new: list[Result], raw: Raw) -> list[Result]:
    """Store results that the hub does not have, and return those that added a row."""
    writes: dict[str, ArrivalRows] = {}
    later = []
    for result in new:
        if (spectrum := raw.spectra.pop(result["spectrum_id"], None)) is None:
            later.append(result)
            continue
        if (write := writes.get(spectrum["arrival_id"])) is None:
            write = writes[spectrum["arrival_id"]] = ArrivalRows(raw.arrivals[spectrum["arrival_id"]])
        write.axes.append(raw.axes[spectrum["axis_id"]])
        write.spectra.append(spectrum)
        write.results.append(result)
    first_ids, fresh = {}, []
    firsts = arrivals.first_arrivals(connection, [write.arrival for write in writes.values()])
    for write, repeat_of in zip(writes.values(), firsts, strict=True):
        # Even without a new spectrum, since the next state of its table builds on it.
        unseen = ArrivalRows(write.arrival, write.axes)
        if not repeat_of:
            fresh.append(unseen)
        earlier = _earlier_results(connection, write, repeat_of)
        for result, spectrum, first in zip(write.results, write.spectra, earlier, strict=True):
            if first is None:
                unseen.results.append(result)
                unseen.spectra.append(spectrum)
                continue
            first_ids[result["spectrum_id"]] = first["spectrum_id"]
            if _says_more(result, first):
                later.append(result)
            else:
                first_ids[result["id"]] = first["id"]
    arrivals.insert(connection, fresh)
    sketches.note(connection, _to_sketch(fresh))
    forwarding.note_repeats(connection, box, first_ids)
    if later:
        own = ownership.resolve(connection, box, spectra.spectra, {each["spectrum_id"] for each in later})
        later = [{**result, "spectrum_id": own[result["spectrum_id"]]} for result in later]
        corrections = [result for result in later if "corrects" in result]
        known = forwarding.first_ids(connection, box, {result["corrects"] for result in corrections})
        for result in corrections:
            result["corrects"] = known.get(result["corrects"], result["corrects"])
        results.add(connection, later)
    return [result for write in fresh for result in write.results] + later


def _earlier_results(
    connection: Connection, write: ArrivalRows, repeat_of: str | None
) -> Sequence[Result | None]:
    """For each spectrum. A restored box takes at once the rows that a table had gained one by one."""
    found: list[Result | None] = [None] * len(write.spectra)
    if write.arrival["digest"] and (repeat_of or write.arrival["base"] or len(found) > 1):
        source = write.spectra[0]["instrument"], write.arrival["file_name"]
        ids = sketches.from_file(connection, *source, (row["y"] for row in write.spectra))
        known = {result["id"]: result for result in results.with_ids(connection, ids.values())}
        found = [known.get(ids.get(row["y"], "")) for row in write.spectra]
    if not repeat_of or all(found):
        return found
    if len(first := results.first_of_arrival(connection, repeat_of)) != len(found):
        raise DataError("An arrival came again with another number of results.")
    return first


def _to_sketch(writes: list[ArrivalRows]) -> Iterator[tuple[Result, bytes]]:
    for write in writes:
        for result, spectrum in zip(write.results, write.spectra, strict=True):
            if write.arrival["digest"] or result.keys() & {"sample_id", "hold"}:
                yield result, spectrum["y"]


def _says_more(result: Result, first: Result) -> bool:
    """Whether a repeated spectrum was judged by another model version, or made part of another sample."""
    other_version = (result["model"], result["model_version"]) != (first["model"], first["model_version"])
    judged = result["model_version"] is not None
    return (judged and other_version) or result.get("sample_id") not in (None, first.get("sample_id"))


def _check_results(rows: list[Row]) -> None:
    """A newer box's results may hold more fields, and those are kept."""
    try:
        _RESULTS.validate_python(rows, strict=True)
        orjson.dumps(rows)
    except (ValidationError, orjson.JSONEncodeError) as error:
        fault = describe_faults(error.errors()) if isinstance(error, ValidationError) else error
        raise DataError(f"One of the results is not valid: {fault}.") from None


def _check_values(raw: Raw) -> None:
    for axis in raw.axes.values():
        # Axes are shared by digest, so a false one would change other people's spectra.
        if spectra.axis_id(axis["x"]) != axis["id"] or len(axis["x"]) % 8:
            raise DataError("An axis does not match its digest.")
        Spectra(x := spectra.unpack(axis["x"]), x)
    for spectrum in raw.spectra.values():
        if spectrum["arrival_id"] not in raw.arrivals or spectrum["axis_id"] not in raw.axes:
            raise DataError("A spectrum came without its arrival or its axis.")
        # Empty where the box has dropped the values, and this hub has lost them.
        if len(spectrum["y"]) not in (0, len(raw.axes[spectrum["axis_id"]]["x"])):
            raise DataError("A spectrum is not as long as its axis.")


def _rekey(box: str, raw: Raw) -> None:
    """Give keyed arrivals a key of the box's own that also covers their values.

    A box that was restored or replaced takes the same files and requests again, under new ids. They then
    count as repeats here, while the same key with other values does not.
    """
    digests = {
        id_: hashlib.sha256(repr((row["key"].partition(spectra.LOCAL_PART)[0], row["fingerprint"])).encode())
        for id_, row in raw.arrivals.items()
        if row["key"] is not None
    }
    for spectrum in raw.spectra.values():
        if digest := digests.get(spectrum["arrival_id"]):
            digest.update(spectrum["axis_id"].encode())
            digest.update(spectrum["y"])
    for id_, digest in digests.items():
        raw.arrivals[id_]["key"] = f"box\n{box}\n{digest.hexdigest()}"
