@echo off
rem Builds the standalone program and its archive in dist.
setlocal
if not defined PYTHON set PYTHON=python
cd /d "%~dp0.."
"%PYTHON%" -m scripts.fetch_models
"%PYTHON%" scripts\environment.py dev -m PyInstaller --noconfirm %* build.spec
