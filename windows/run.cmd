@echo off
rem Usage: run.cmd HOOK... It starts the hooks on the first Python that works.
setlocal DisableDelayedExpansion
set "handrail_script=%~dp0..\scripts\handrail_hooks.py"
set "handrail_arguments=%*"

set "problem=handrail cannot start, because some of its files are missing. Install the plugin again."
if not exist "%handrail_script%" goto failed

rem Version managers such as pyenv-win have batch files for shims.
for %%E in (exe bat) do (
  call :try py.%%E -3
  call :try python.%%E
  call :try python3.%%E
)
set "problem=handrail cannot start, because none of py, python and python3 runs Python. Install it from python.org or with `winget install Python.Python.3.13`, then open a new terminal."

:failed
rem Status 2 refuses a call, but after any other hook it would end the turn. Those speak when a session starts.
if not "%handrail_arguments:session_context=%"=="%handrail_arguments%" goto tell
if "%handrail_arguments:block_destructive=%"=="%handrail_arguments%" exit 0
echo %problem% 1>&2
exit 2

:tell
echo {"systemMessage": "%problem%"}
exit 0

:try
rem A hook exits with 0, 1 or 2. The Store's placeholder, and a py that finds no Python, give other statuses and
rem leave the input unread. So the next name can be tried, and none needs a trial run.
rem Only PATH is searched: the working folder may hold a stranger's python.exe.
set "handrail_python=%~$PATH:1"
if not defined handrail_python exit /b
call "%%handrail_python%%" %2 -ES "%%handrail_script%%" %handrail_arguments%
if errorlevel 0 if not errorlevel 3 exit %errorlevel%
exit /b
