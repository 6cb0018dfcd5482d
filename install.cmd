@echo off
rem Install or upgrade Axiom for this user, then pass any arguments to `axiom`.
setlocal
set "AXIOM_PYTHON="
for %%P in ("python3" "python" "py -3") do (
    call %%~P -I -c "import sys; sys.exit(sys.version_info < (3, 11))" <nul >nul 2>&1
    if not errorlevel 1 set "AXIOM_PYTHON=%%~P"
)
if not defined AXIOM_PYTHON (
    echo install: Axiom needs Python 3.11 or newer. Get it from python.org, then run this again. 1>&2
    exit /b 1
)
%AXIOM_PYTHON% -I "%~dp0scripts\install.py" %*
exit /b %errorlevel%
