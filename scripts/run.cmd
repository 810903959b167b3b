@echo off
rem Opens the window; with arguments, runs the command line.
setlocal
if not defined PYTHON set PYTHON=python
"%PYTHON%" "%~dp0environment.py" models "%~dp0..\main.py" %*
