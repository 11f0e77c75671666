#!/bin/sh
# Stands in for another platform's C compiler and archiver while clippy checks for that platform. clippy links
# nothing, but a dependency of the tests builds C against the Windows SDK and expects its library to exist.
for argument; do
    case $argument in
        -out:*) : >"${argument#-out:}" ;;
    esac
done
