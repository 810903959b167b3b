@echo off
rem Runs the tests. Arguments go to pytest.
setlocal
if not defined PYTHON set PYTHON=python
cd /d "%~dp0.."
"%PYTHON%" scripts\environment.py dev -m pytest --numprocesses auto %*
