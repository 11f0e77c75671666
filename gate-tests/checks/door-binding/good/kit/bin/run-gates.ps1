# usage: pwsh -File run-gates.ps1 --list
