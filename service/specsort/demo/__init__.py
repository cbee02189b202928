"""The demo: simulators behind the real drivers. A module here joins it by having `BENCHES`."""
