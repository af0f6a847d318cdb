"""Putting a listing's tiles under headings, by trip or by folder."""

from dataclasses import replace

import numpy as np

from kintag.arrays import Flags, Integers
from kintag.data.trips import UNDATED
from kintag.review.catalogue import Catalogue
from kintag.review.dates import Period
from kintag.review.listing import Listing, Section

GROUPINGS = ("trip", "folder")


def grouped(listing: Listing, catalogue: Catalogue, by: str) -> Listing:
    """Add headings. Under `trip`, a photo not dated to the day goes by its folder, at the end.

    Ranked tiles keep their order within a group, and the group of the best tile comes first.
    Others are in the order in which they were taken.
    """
    if not len(listing.photos):
        return listing
    photos = listing.photos
    trips = catalogue.trips
    first_folder = trips.max() + 1
    groups = first_folder + catalogue.folder_numbers[photos]
    if by == "trip":
        groups = np.where(trips[photos] == UNDATED, groups, trips[photos])

    if listing.is_ranked:
        _, first_positions, numbers = np.unique(groups, return_index=True, return_inverse=True)
        order = np.argsort(first_positions[numbers], kind="stable")
    else:
        order = np.lexsort((catalogue.captures[photos, 0], groups))
    photos = photos[order]
    groups = groups[order]
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    sections = _sections(catalogue, photos, starts, are_trips=groups[starts] < first_folder)
    chances = None
    if listing.chances is not None:
        chances = listing.chances[order]
    return replace(listing, photos=photos, chances=chances, sections=sections)


def _sections(
    catalogue: Catalogue, photos: Integers, starts: Integers, are_trips: Flags
) -> list[Section]:
    """A trip is headed by its dates, and then its town and folder; a folder the other way round."""
    first_days = np.fmin.reduceat(catalogue.dates.first[photos], starts).tolist()
    last_days = np.fmax.reduceat(catalogue.dates.last[photos], starts).tolist()
    folders = catalogue.folder_numbers[photos]
    first_folders = np.minimum.reduceat(folders, starts).tolist()
    last_folders = np.maximum.reduceat(folders, starts).tolist()
    sizes = np.diff(starts, append=len(photos)).tolist()
    trips = catalogue.trips[photos[starts]].tolist()
    town_of_trip = {int(catalogue.trips[photo]): town for photo, town in catalogue.towns.items()}

    sections = []
    for at, size in enumerate(sizes):
        dates = ""
        if first_days[at]:
            dates = str(Period(first_days[at], last_days[at]))
        folder = catalogue.folders[first_folders[at]]
        if first_folders[at] != last_folders[at]:
            folder = "several folders"
        if are_trips[at]:
            details = [town_of_trip.get(trips[at], ""), folder]
            sections.append(Section(dates, " · ".join(filter(None, details)), size))
        else:
            sections.append(Section(folder or "Top folder", dates or "no date", size))
    return sections
